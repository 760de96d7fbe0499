"""What the program runs on: threads, memory, files that appear whole, and the kernel cache."""
