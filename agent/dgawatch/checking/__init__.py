"""What `dgawatch check` tries. It stores nothing, publishes nothing and leaves a running agent alone."""
