"""The commands' answers for people to read. JSON needs none of this, nor Rich."""
