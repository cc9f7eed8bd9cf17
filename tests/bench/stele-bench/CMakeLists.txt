stele_layer(stele_bench DIRECTORY tests/bench/stele-bench USES stele_client)
add_executable(stele-bench main.c)
target_link_libraries(stele-bench PRIVATE stele_bench)
