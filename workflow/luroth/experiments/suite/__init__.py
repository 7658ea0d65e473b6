"""The suite: few-shot learning on 143 datasets, with two pre-registered analysis plans."""
