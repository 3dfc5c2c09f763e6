// Prints C++ that compiles only if the C# binding's enums, structs and calls are those of tickscope.h.

using System;
using System.Linq;
using System.Reflection;
using System.Runtime.InteropServices;
using System.Text.RegularExpressions;
using Tickscope;

static class Layout
{
    const BindingFlags Any = BindingFlags.Public | BindingFlags.NonPublic;

    // A call's shape has a digit for its result and each argument: its size, or one more for a float.
    const string Preamble = @"#include <tickscope.hpp>
template <class T> constexpr unsigned long long digit = sizeof(T) + std::is_floating_point<T>::value;
template <> constexpr unsigned long long digit<void> = 3;
template <class Result, class... Arguments> constexpr auto shape(Result (*)(Arguments...)) {
    auto digits = digit<Result>;
    ((digits = digits * 10 + digit<Arguments>), ...);
    return digits;
}";

    static void Main()
    {
        Console.WriteLine(Preamble);
        foreach (var type in typeof(Status).Assembly.GetTypes().Where(type => type.IsEnum))
        {
            string prefix = type == typeof(ValueKind) ? "value_type" : Snake(type.Name);
            foreach (var value in Enum.GetValues(type))
            {
                string name = $"tickscope_{prefix}_{Snake(value.ToString())}".ToUpperInvariant();
                Assert($"{name} == {Convert.ToInt64(value)}");
            }
        }
        Struct<Packet>("Packet");
        Struct<Value>("Value");
        Struct<SpanEntry>("Span");
        Struct<InputStep>("Input");
        Struct<Frame>("Frame");
        Struct<FieldError>("FieldError");
        Struct<ConnectionInfo>("ConnectionInfo");
        Struct<GraphScreen>("Screen");
        Struct<DrawList>("DrawList");
        Assert($"sizeof(TickscopeRect) == {Graph.RectBytes} && sizeof(TickscopeText) == {Graph.TextBytes}");
        foreach (var call in typeof(Native).GetMethods(Any | BindingFlags.Static))
        {
            var types = new[] { call.ReturnType }.Concat(call.GetParameters().Select(it => it.ParameterType));
            Assert($"shape({call.Name}) == {string.Concat(types.Select(Digit))}");
        }
    }

    static void Struct<T>(string name)
    {
        Assert($"sizeof(Tickscope{name}) == {Marshal.SizeOf(typeof(T))}");
        foreach (var field in typeof(T).GetFields(Any | BindingFlags.Instance))
        {
            Assert($"offsetof(Tickscope{name}, {Snake(field.Name)}) == {Marshal.OffsetOf(typeof(T), field.Name)}");
        }
    }

    static int Digit(Type type)
    {
        if (type == typeof(void)) return 3;
        if (!type.IsValueType) return IntPtr.Size;
        int bytes = Marshal.SizeOf(type.IsEnum ? Enum.GetUnderlyingType(type) : type);
        return type == typeof(float) || type == typeof(double) ? bytes + 1 : bytes;
    }

    static string Snake(string name) => Regex.Replace(name, "(?<=.)[A-Z]", "_$0").ToLowerInvariant();

    static void Assert(string condition) => Console.WriteLine($"static_assert({condition});");
}
