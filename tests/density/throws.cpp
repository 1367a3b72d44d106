// Virtual calls, and an exception that runs a destructor on its way to a handler.
struct Shape {
    virtual int sides() const = 0;
    virtual ~Shape() = default;
};

struct Square : Shape {
    int sides() const override { return 4; }
};

volatile int total;

struct Counter {
    __attribute__((noinline)) ~Counter() { total = total + 1; }
};

__attribute__((noinline)) void check(const Shape *shape) {
    Counter counter;
    if (shape->sides() > 3) throw 1;
}

__attribute__((noinline)) int attempt(const Shape *shape) {
    try {
        check(shape);
    } catch (int code) {
        return code;
    }
    return 0;
}

int main() {
    Shape *volatile shape = new Square;
    int code = attempt(shape);
    delete shape;
    return code - 1;
}
