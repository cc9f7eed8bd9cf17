add_executable(stele-standalone standalone/main.c)
target_link_libraries(stele-standalone PRIVATE stele_heap stele_master stele_tabletserver stele_http)
