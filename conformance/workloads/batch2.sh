# shellcheck shell=sh disable=SC2016
# Thirty programs, each first tried when its batch was written.

#: findutils
mkdir -p a/b; cp text a/b; ln -s text link
find . \( -name '*.c' -o -size +20k \) -type f -printf '%p %s %m %y\n' | t sort; find . -regex '.*/t[a-z]+' ! -newer text -exec echo found {} + | tr ' ' '\n' | t sort
t xargs -n7 -s200 echo <table; t xargs -I@ echo '<@>' <short; t find . -bad; t find a -depth -perm -400 -print0

#: zip : zip zipnote zipsplit
for level in 0 1 6 9; do t zip -X -$level $level.zip text binary table; t cksum $level.zip; done
t zip -X -Z bzip2 b.zip text; t zip -d 9.zip binary; t zip -sf 9.zip; t zipnote 6.zip; t zip -FF 1.zip --out f.zip; t cksum b.zip 9.zip f.zip

#: unzip : unzip funzip
python3 -c 'import zipfile as z
with z.ZipFile("a.zip", "w") as a:
    for n, m in ("text", 8), ("binary", 12), ("table", 0): a.write(n, compress_type=m)'
t unzip -v a.zip; t unzip -t a.zip; t unzip -Z -v a.zip; t unzip -p a.zip; t unzip -d out a.zip 't*'; t funzip a.zip; t unzip text

#: clzip
for level in 0 3 9; do clzip -$level -c text binary >a.lz; t cksum a.lz; t clzip -dc a.lz; done; t clzip -lvv a.lz; head -c 900 a.lz | t clzip -t

#: xdelta3
for form in -1 -9 -Sdjw -Snone; do t xdelta3 -f $form -e -s short text d; t cksum d; t xdelta3 -dc -s short d; done; t xdelta3 printdelta d; t xdelta3 -dc -s table d

#: bsdiff
t bsdiff short text p; t bspatch short back p; t bsdiff binary header.h q; t bspatch binary back2 q; t cksum p q back back2; t bspatch text x text

#: pigz
for level in -1 -6 -9 -z -H -R -b32; do pigz -n -p3 $level -c text binary >a; t cksum a; t pigz -dc a; done; t pigz -11 -n -c short; t pigz -t text

#: rhash librhash0 : rhash librhash.so*
t rhash --all --bsd text binary; t rhash --magnet --tth --btih text; rhash --sha3-256 text table >sums; t rhash -c sums

#: expat libexpat1 : xmlwf libexpat.so*
printf '<?xml version="1.0"?><!DOCTYPE a [<!ENTITY e "x&#233;"><!ATTLIST a k CDATA "d">]><a xmlns:n="u"><n:b c="1">&e;<![CDATA[<]]></n:b><!--c--><?p q?></a>' >a.xml
mkdir o; for form in -c -m -n -N; do t xmlwf $form -d o a.xml; t cat o/a.xml; done; sed 1s/.*/\<a\>/ text | t xmlwf; t xmlwf page.html

#: discount libmarkdown2 : markdown mkd2html libmarkdown.so*
t markdown notes.md; t markdown -T -f toc,footnote,autolink notes.md; t markdown text; t markdown -d notes.md; t markdown page.html; t mkd2html <notes.md

#: lowdown : lowdown
for form in html ms man latex gemini fodt term tree; do t lowdown -t$form notes.md; done; t lowdown -tterm text

#: flex
printf '%%option noyywrap yylineno\n%%x S\nD [0-9]\n%%%%\n{D}+("."{D}*)? return 1;\n[a-z_]{2,9}/"(" return 2;\n"/*" BEGIN S;\n<S>"*/" BEGIN 0;\n<*>.|\\n ;\n' >s.l
for form in -Cem -Cf -CF -i -R -d; do t flex $form -t s.l; done; t flex -v -T -t s.l; t flex short

#: peg
printf 'E <- T (("+" / "-") T)* !.\nT <- [0-9]+ { go(); } / "(" E ")" / &"x" <.>\n' >g.peg; t peg g.peg; t peg -v g.peg; printf 'e = l:n "+" r:e { $$ = l + r } | n\nn = [0-9]+\n' | t leg; t peg short

#: cproto
for form in -f1 -f2 -f3 -s -v -a -m; do t cproto -E 0 -s $form <code.c; done

#: mksh : tree/bin/mksh
t mksh -c 'typeset -i16 n=255; typeset -Z5 z=7; set -A a x y z; print -r -- $n $z ${a[1]} ${#a[*]} {1,2}{a,b} $((3 ** 2 % 5)); function f { (( $1 < 2 )) && print 1 || print $(($1 * $(f $(($1 - 1))))); }; f 9; s=abcabc; print ${s//b/X} ${s:1:3} t*; [[ $s = +(abc) ]] && typeset -f f; read -A w <short; print ${w[@]}; nothing; :'; t mksh -c 'for'

#: rc
t rc.byron -c 'fn f { if (~ $#* 0) echo end; if (! ~ $#* 0) { echo $1^-^(a b); shift; f $* } }; f 1 2 3; x=`{head -2 short}; echo $#x $x(2) t*; whatis f; switch (abc) { case a*; echo yes }; for (i in 1 2) echo $i >>[1] o; cat o | wc; nothing'; t rc.byron -c 'if'

#: tinyscheme
export TINYSCHEMEINIT=/tmp/package/usr/lib/tinyscheme/init.scm
t tinyscheme -c '(define (f n) (if (< n 2) n (+ (f (- n 1)) (f (- n 2))))) (display (list (f 17) (map (lambda (x) (* x 1.5)) (quote (1 2 3))) (call/cc (lambda (k) (k "out"))) (make-vector 3 #\a) (sqrt 2) (string->symbol "abc") (reverse (string->list "the round trip of a program")))) (car 1)'

#: yabasic
printf 'dim a(20)\nfor i = 1 to 20: a(i) = i ^ 2 / 7: print a(i) using "###.###", " ";: next\nsub f(n)\nif n < 2 return 1\nreturn n * f(n - 1)\nend sub\nprint f(15), upper$(mid$("round trip", 3, 5)), hex$(255), sin(1), instr("abc", "c")\nprint a(30)\n' >p.yab; t yabasic p.yab

#: pforth
echo ': f dup 2 < if drop 1 else dup 1- recurse * then ; 12 f . 2e fsqrt f. : l 9 0 do i . loop ; l hex 255 . decimal 7 3 /mod . . s" text" type : m 60 0 do i i * . loop ; m bye' | t pforth -q; t cksum text

#: cscope
cp code.c other.c; t cscope -b -k -u -q code.c other.c header.h
for query in -0distance -1point -2main -3other -4zero '-6SQU.*E' -8stdio -0fopen; do t cscope -d -L "$query"; done

#: exuberant-ctags
t ctags-exuberant -f - --fields=+aKSn --c-kinds=+plx code.c header.h page.html /tmp/workloads/language.lua /tmp/workloads/queries.sql; t ctags-exuberant -x code.c; t ctags-exuberant -e -f - header.h

#: gifsicle : gifsicle gifdiff
printf 'GIF89a\2\0\2\0\200\0\0\377\0\0\0\0\377,\0\0\0\0\2\0\2\0\0\2\3\104\2\5\0;' >a.gif
t gifsicle -I a.gif; gifsicle --resize 90x70 --resize-method lanczos3 --resize-colors 64 a.gif >b.gif; t gifsicle -O3 --colors 8 --dither b.gif a.gif; t gifsicle --rotate-90 --lossy=60 -O2 b.gif; t gifdiff a.gif b.gif

#: optipng
{ printf 'P6 100 100 255\n'; cat binary; } >a.ppm; t optipng -o2 a.ppm; t optipng -i1 -force -out b.png a.png; t cksum a.png b.png; t optipng text

#: barcode
for code in ean upc code39 128 i25 cbr msi pls code93; do t barcode -e $code -b 12345678901; done; t barcode -S -b 'Round trip'; t barcode -P -b 123

#: sharutils : uuencode uudecode shar
t uuencode binary b; uuencode -m text copy >e; t uudecode e; t cksum copy; t uudecode short; shar -q -s me -m text binary | sed '/Made on/d' | t cksum

#: bsdextrautils : column hexdump col colrm look ul
t column -t table; t column -J -N a,b,c,d table; t column -c 100 short; t hexdump -C binary; t hexdump -e '4/4 "%08x " 1/8 " %g" "\n"' binary; t colrm 5 20 <text; t col -bx <table; sort text >s; t look '  The' s

#: ministat
cut -f3 table >a; cut -f4 table >b; t ministat -w 70 a b; t ministat -s -c 99 -C 3 table; t ministat text

#: bsdgames : primes factor caesar morse number pig ppt bcd
t primes 1000000 1001000; t caesar 7 <short; t caesar <short; t morse round trip; t number 1234567890123.45; t pig <short; t ppt text; t bcd text

#: ncal
t ncal -h 1752; t ncal -h -b -3 2 2024; t ncal -h -w -J 9 1582; t ncal -e 2027; t ncal -o 2027; t ncal -p; t ncal 13 2000

#: sgrep
t sgrep '"<b>" .. "</b>" or ("<li>" __ "</li>" containing "two")' page.html; t sgrep -c '"the" in ("\n" _. "\n" containing "GNU")' text; t sgrep -o '%s-%e %r\n' 'outer("{" .. "}") not in ("#" .. "\n")' code.c; t sgrep '(' text
