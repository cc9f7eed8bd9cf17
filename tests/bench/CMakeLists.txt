# Each NAME_bench.c becomes bin/stele-NAME-bench, with the sources in the folder NAME, if any.
file(GLOB benchmarks CONFIGURE_DEPENDS *_bench.c)
foreach(source IN LISTS benchmarks)
  get_filename_component(name ${source} NAME_WE)
  string(REGEX REPLACE "_bench$" "" name ${name})
  file(GLOB parts CONFIGURE_DEPENDS ${name}/*.c)
  add_executable(stele-${name}-bench ${source} ${parts})
  target_link_libraries(stele-${name}-bench PRIVATE stele_every_layer)
endforeach()
target_sources(stele-simulation-bench PRIVATE ../unit/master/simulation.c)

# RocksDB, in the same process, gets the same allocator.
target_link_libraries(stele-engine-bench PRIVATE stele_heap)

add_subdirectory(stele-bench)

# Only the engine's benchmark uses RocksDB, as a peer, and it runs without it.
find_library(ROCKSDB_LIBRARY rocksdb)
if(ROCKSDB_LIBRARY)
  target_sources(stele-engine-bench PRIVATE engine/peers/rocksdb.c)
  target_compile_definitions(stele-engine-bench PRIVATE HAVE_ROCKSDB)
  target_link_libraries(stele-engine-bench PRIVATE ${ROCKSDB_LIBRARY})
endif()

add_subdirectory(peers)
