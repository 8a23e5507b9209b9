"""From an issue to a pull request, in eleven stages."""
