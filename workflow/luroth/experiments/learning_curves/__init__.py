"""The reproduction of the blog post: grid search, learning curves, softmax baseline and claims."""
