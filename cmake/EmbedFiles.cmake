# A script that writes NAME_library.cpp, the C++ of NAME_library(), with FILES from the folder ROOT.
set(text "#include \"narrowcast/gen/${NAME}/library.h\"\n\nnamespace narrowcast::gen {\n")
string(APPEND text "std::span<const LibraryFile> ${NAME}_library() {\n  static const LibraryFile files[] = {\n")
foreach(name IN LISTS FILES)
  file(READ ${ROOT}/${name} content)
  string(APPEND text "    {\"${name}\", R\"embedded(${content})embedded\"},\n")
endforeach()
file(WRITE ${NAME}_library.cpp "${text}  };\n  return files;\n}\n}\n")
