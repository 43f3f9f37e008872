"""Trainers of the models that pool wide word vectors under a head."""
