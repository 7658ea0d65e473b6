"""Model selection on a user's dataset: the leaderboard, its intervals and the learning curve."""
