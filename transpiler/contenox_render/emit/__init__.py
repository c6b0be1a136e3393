"""The last stage of the compiler: rule order, chains and JSON bytes."""
