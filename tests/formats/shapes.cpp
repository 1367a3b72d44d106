// Classes with virtual functions, a destructor that an exception would run, and a catch clause.
#include <cstdio>
#include <stdexcept>

struct Shape {
    virtual ~Shape() {}
    virtual int area() const = 0;
};

namespace geo {
struct Square : Shape {
    int side;
    explicit Square(int n) : side(n) {}
    int area() const override {
        if (side < 0) throw std::runtime_error("negative side");
        return side * side;
    }
};
}

struct Circle : Shape {
    int area() const override { return 3; }
};

struct Farewell {
    ~Farewell() { std::puts("farewell"); }
};

extern "C" {
__attribute__((noinline)) Shape *make(int n) { return n == 7 ? static_cast<Shape *>(new Circle) : new geo::Square(n); }

__attribute__((noinline)) int always_catches(int n) {
    try {
        throw n;
    } catch (int thrown) {
        std::puts("only a landing pad prints this");
        return thrown;
    }
}
}

int main(int argc, char **) {
    Farewell farewell;
    Shape *shape = make(argc + 2);
    try {
        std::printf("%d\n", shape->area());
    } catch (const std::runtime_error &error) {
        std::printf("caught %s\n", error.what());
    }
    delete shape;
    if (argc > 5) std::printf("came back with %d\n", always_catches(argc));
}
