" Reckon's metric language. tests/language/editors.c holds the words to the scanner's.
if exists('b:current_syntax')
  finish
endif

syntax case match
syntax match reckonProperty '\<\%([A-Z][A-Z0-9_]\+\|SYS_\w\+\)\>'

syntax case ignore
syntax keyword reckonStatement define let group
syntax keyword reckonClause unit title help under needs hidden chief
syntax keyword reckonOperator where in some ordered
syntax match reckonFunction '\v<%(sum|count|min|max|mean|percentile|stddev|distinct|overall|parts|run|function)\ze\s*\('
syntax match reckonFunction '\v<%(abs|floor|sqrt|log2|otherwise|fname|object|file|calls|line|pc|counter)\ze\s*\('
syntax match reckonType '\v%(\(\s*)@20<=%(clock|hwc|heap|io|sync|holder|wakeup|mpi|race|deadlock|snapshot|submit|region)\ze\s*%(:|\)|<where>)'
syntax match reckonNumber '\v<0x\x+>|%(<\d+\.?\d*|\.\d+)%(e[-+]?\d+)?%(%(KiB|MiB|GiB|TiB|B|s|ms|us|ns|ps)>|\%)?'
syntax match reckonInclude '^\s*include\>' nextgroup=reckonShipped skipwhite
syntax match reckonShipped '<[^>]*>' contained
syntax match reckonEscape '\\["\\]' contained
syntax region reckonString start='"' end='"' oneline contains=reckonEscape
syntax match reckonContinuation '\\\s*$'
syntax match reckonComment '#.*' contains=@Spell

highlight default link reckonProperty Constant
highlight default link reckonStatement Statement
highlight default link reckonClause Keyword
highlight default link reckonOperator Operator
highlight default link reckonFunction Function
highlight default link reckonType Type
highlight default link reckonNumber Number
highlight default link reckonInclude Include
highlight default link reckonShipped String
highlight default link reckonEscape SpecialChar
highlight default link reckonString String
highlight default link reckonContinuation Special
highlight default link reckonComment Comment

let b:current_syntax = 'reckon'
