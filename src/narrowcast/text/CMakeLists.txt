find_package(nlohmann_json 3.11 REQUIRED GLOBAL)

narrowcast_layer(text SOURCES json.cc json_file.cc small_file.cc spelling.cc
  USES narrowcast::number
  PRIVATE fmt::fmt)
# Headers only, so an installed Narrowcast does not ask for it.
target_include_directories(narrowcast_text SYSTEM PRIVATE
  $<TARGET_PROPERTY:nlohmann_json::nlohmann_json,INTERFACE_INCLUDE_DIRECTORIES>)
