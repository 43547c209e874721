# A user's project, built against an installed Narrowcast.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

find_package(narrowcast REQUIRED)

add_executable(consumer main.cc)
target_compile_options(consumer PRIVATE -Wall -Wextra -Werror)
narrowcast_generate(consumer SCHEMAS proto/app/tile.proto INCLUDE_DIRS proto)
