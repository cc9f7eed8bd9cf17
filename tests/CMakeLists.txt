option(STELE_FUZZ "Build the fuzz targets too; needs clang" OFF)

# For the programs that may reach into any layer.
add_library(stele_every_layer INTERFACE)
foreach(layer common any_store client cli lsm row google tabletserver master)
  target_link_libraries(stele_every_layer INTERFACE $<TARGET_NAME_IF_EXISTS:stele_${layer}>)
endforeach()

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/bench/CMakeLists.txt)
  add_subdirectory(bench)
endif()
if(STELE_TESTS OR STELE_FUZZ)
  add_subdirectory(unit)
  add_subdirectory(cluster/drivers)
  add_subdirectory(chaos/load)
endif()
if(STELE_FUZZ)
  add_subdirectory(fuzz)
endif()
