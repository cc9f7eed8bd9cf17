cmake_minimum_required(VERSION 4.4)
project(stele VERSION 0.1.0 LANGUAGES C CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(STELE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")
option(STELE_TESTS "Build the tests" OFF)

include(GNUInstallDirs)
include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

add_subdirectory(proto)
add_subdirectory(common)
add_subdirectory(client)
add_subdirectory(tabletserver)
add_subdirectory(master)
add_subdirectory(deploy)
add_subdirectory(tests)

include(cmake/Install.cmake)
