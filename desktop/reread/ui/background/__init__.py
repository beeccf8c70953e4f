"""Work done in other processes. They import these modules, so nothing here may import Qt."""
