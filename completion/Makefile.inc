bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = completion/analyze completion/collect
zshcompletiondir = $(datadir)/zsh/site-functions
dist_zshcompletion_DATA = completion/_analyze completion/_collect
