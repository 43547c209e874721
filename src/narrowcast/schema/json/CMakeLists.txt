find_package(nlohmann_json 3.11 REQUIRED GLOBAL)

target_sources(narrowcast_schema PRIVATE
  decimal.cc document.cc numbers.cc read.cc special.cc write.cc)
# Headers only, so an installed Narrowcast does not ask for it.
target_include_directories(narrowcast_schema SYSTEM PRIVATE
  $<TARGET_PROPERTY:nlohmann_json::nlohmann_json,INTERFACE_INCLUDE_DIRECTORIES>)
