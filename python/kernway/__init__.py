"""Write a compute kernel once, in C++ or CUDA, and run it on the CPU's vector units or a GPU."""
