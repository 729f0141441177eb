" Vim takes any other *.rc for a resource script of Windows.
autocmd BufNewFile,BufRead .analyzerc,*.analyzerc,*/reckon/metrics/*.rc setlocal filetype=reckon
autocmd BufRead *.rc if match(getline(1, 50), '\v^\s*((define|let) \w+(\(.*\))? \=|include [<"])') >= 0
      \ | setlocal filetype=reckon | endif
