"""The library's algorithms with NumPy's shapes and dtypes. kernway exports them at first use."""
