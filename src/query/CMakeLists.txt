kernway_add_layer(query
  SOURCES
    distinct.cpp
    evaluation.cpp
    group_tables.cpp
    grouping.cpp
    join.cpp
    join_index.cpp
    plan.cpp
    result_size.cpp
    terminals.cpp
  USES kernway_algorithms)
