"""Library calls on blocks, with the operations and least traffic of each."""

from ..plan import Block, Call


def copy(source: Block, target: Block) -> Call:
    on_device = [block for block in (source, target) if block.buffer.place == "device"]
    return Call("copy", (source, target), (target,), sum(block.nbytes for block in on_device))


def multiply(a: Block, b: Block, c: Block) -> Call:
    """C = A B, real or complex."""
    if c.itemsize == 16:
        return _gemm("zgemm", "N", 1 + 0j, a, b, 0j, c)
    return _gemm("dgemm", "N", 1.0, a, b, 0.0, c)


def subtract_product(a: Block, b: Block, c: Block, *, transpose_b: bool = False) -> Call:
    """C -= A B."""
    return _gemm("dgemm", "T" if transpose_b else "N", -1.0, a, b, 1.0, c)


def subtract_square(a: Block, c: Block) -> Call:
    """C -= A A^T, in the lower triangle."""
    arguments = "L", "N", c.rows, a.columns, -1.0, a, a.stride, 1.0, c, c.stride
    return Call("dsyrk", arguments, (c,), a.nbytes + c.nbytes, c.rows**2 * a.columns)


def solve(form: str, a: Block, b: Block) -> Call:
    """Divides B by a triangle. `form` is BLAS's four letters: side, uplo, trans and diag."""
    arguments = *form, b.rows, b.columns, 1.0, a, a.stride, b, b.stride
    return Call("dtrsm", arguments, (b,), a.nbytes / 2 + 2 * b.nbytes, a.rows * b.rows * b.columns)


def apply_triangle(form: str, a: Block, x: Block) -> Call:
    """x = A x. `form` is BLAS's three letters: uplo, trans and diag."""
    return Call("dtrmv", (*form, a.rows, a, a.stride, x, 1), (x,), a.nbytes / 2, a.rows**2)


def apply_symmetric(a: Block, x: Block, y: Block) -> Call:
    """y = A x, from the lower triangle."""
    arguments = "L", a.rows, 1.0, a, a.stride, x, 1, 0.0, y, 1
    return Call("dsymv", arguments, (y,), a.nbytes / 2, 2 * a.rows**2)


def cholesky(a: Block) -> Call:
    return Call("dpotrf", (a,), (a,), a.nbytes, a.rows**3 / 3)


def lu(a: Block, pivots: Block) -> Call:
    flops = a.columns**2 * (a.rows - a.columns / 3)
    return Call("dgetrf", (a, pivots), (a, pivots), 2 * a.nbytes, flops)


def swap_rows(a: Block, pivots: Block) -> Call:
    return Call("dlaswp", (a, pivots), (a,), 2 * a[: 2 * pivots.rows, :].nbytes)


def _gemm(
    name: str, form: str, alpha: complex, a: Block, b: Block, beta: complex, c: Block
) -> Call:
    shape = c.rows, c.columns, a.columns
    arguments = "N", form, *shape, alpha, a, a.stride, b, b.stride, beta, c, c.stride
    traffic = a.nbytes + b.nbytes + c.nbytes * (2 if beta else 1)
    flops = (8 if name == "zgemm" else 2) * c.rows * c.columns * a.columns
    return Call(name, arguments, (c,), traffic, flops)
