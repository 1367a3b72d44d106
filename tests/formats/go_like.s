# Two functions as Go 1.18 compiles them, with the table that names them.
	.text
	.globl _start
_start:
1:	cmp 16(%r14), %rsp
	jbe 2f
	sub $24, %rsp
	mov $40, %eax
	mov $2, %ebx
	call divide
	mov %rax, out(%rip)
	mov %rbx, out+8(%rip)
	mov %rcx, out+16(%rip)
	mov %rdi, out+24(%rip)
	movups %xmm15, out+32(%rip)
	add $24, %rsp
	ret
2:	call grow
	jmp 1b
divide:
	mov %rax, 8(%rsp)
	lea (%rax,%rbx), %rcx
	lea 777(%rbx), %rdi
	imul %rax, %rbx
	neg %rax
	ret
grow:	ret
leave:	ud2
end:

	.section .gopclntab, "a"
	.balign 8
table:	.long 0xfffffff0
	.byte 0, 0, 1, 8
	.quad 4, 0, _start, names - table, 0, 0, 0, functions - table
names:
n1:	.asciz "main.main"
n2:	.asciz "main.(*Pair).Mix"
n3:	.asciz "runtime.morestack_noctxt"
n4:	.asciz "runtime.goexit"
	.balign 4
functions:
	.long 0, f1 - functions, divide - _start, f2 - functions, grow - _start, f3 - functions
	.long leave - _start, f4 - functions, end - _start
f1:	.long 0, n1 - names
f2:	.long divide - _start, n2 - names
f3:	.long grow - _start, n3 - names
f4:	.long leave - _start, n4 - names

	.bss
out:	.zero 48
