kernway_add_layer(query
  SOURCES
    evaluation.cpp
    plan.cpp
    terminals.cpp
  USES kernway_algorithms)
