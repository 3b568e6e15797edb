kernway_add_layer(grains
  SOURCES
    schema.cpp
    store/attached_types.cpp
    store/layout_difference.cpp
    store/owner_lock.cpp
    store/schema_text.cpp
    store/sqlite_attach.cpp
    store/sqlite_belongings.cpp
    store/sqlite_connection.cpp
    store/sqlite_file.cpp
    store/sqlite_format.cpp
    store/sqlite_states.cpp
    store/sqlite_store.cpp
    store/upgrade.cpp
  USES kernway_query)
target_link_libraries(kernway_grains PRIVATE SQLite::SQLite3)
kernway_unite_by_folder(grains)
