# A script that writes OUTPUT, the C++ of rtl_library(), with FILES from the folder ROOT.
set(text "#include \"narrowcast/gen/rtl/library.h\"\n\nnamespace narrowcast::gen {\n")
string(APPEND text "std::span<const LibraryFile> rtl_library() {\n  static const LibraryFile files[] = {\n")
foreach(name IN LISTS FILES)
  file(READ ${ROOT}/${name} content)
  string(APPEND text "    {\"${name}\", R\"embedded(${content})embedded\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${text}  };\n  return files;\n}\n}\n")
