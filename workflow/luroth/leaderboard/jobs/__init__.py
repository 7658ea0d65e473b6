"""One module for each rule of workflow/study/Snakefile."""
