kernway_add_kernels(app negate.hpp)
