// The structs of tickscope.h, which says what each field means. The binding sets each Size.

using System;
using System.Runtime.InteropServices;

namespace Tickscope
{
    /// <summary>The name and kind of a span. Making one takes a lock, so keep it in a static.</summary>
    public struct Label
    {
        internal readonly IntPtr Raw;

        /// <summary>For a quantized field, <paramref name="scale"/> is the size of one step.</summary>
        public Label(Kind kind, string name, double scale = 0)
        {
            Raw = Native.tickscope_label(kind, Utf8.First(name), scale);
        }
    }

    /// <summary>One datagram. A field besides Bytes counts only with its flag.</summary>
    public struct Packet
    {
        internal uint Size;
        public PacketFlag Flags;
        public uint Bytes, UncompressedBytes;
        public ulong Sequence, Ack;
        public long SenderTime, SocketWait;
        public uint Tick, Choked;
        public float MissedUpdates;
        public ushort FragmentIndex, FragmentCount;
        public IntPtr Payload, Datagram;

        /// <summary>A packet of which only the size is known.</summary>
        public Packet(int bytes) : this() { Bytes = (uint)bytes; }

        /// <summary>The same packet, with its sequence number.</summary>
        public Packet WithSequence(ulong sequence)
        {
            var packet = With(PacketFlag.Sequence);
            packet.Sequence = sequence;
            return packet;
        }

        /// <summary>The same packet, with its tick.</summary>
        public Packet WithTick(uint tick)
        {
            var packet = With(PacketFlag.Tick);
            packet.Tick = tick;
            return packet;
        }

        Packet With(PacketFlag flag)
        {
            var packet = this;
            packet.Flags |= flag;
            return packet;
        }
    }

    /// <summary>What a span decodes to.</summary>
    [StructLayout(LayoutKind.Explicit)]
    public struct Value
    {
        [FieldOffset(0)] public long IntValue;
        [FieldOffset(0)] public ulong UintValue;
        [FieldOffset(0)] public double DoubleValue;
    }

    /// <summary>A run of bits. A tree is an array in which each is followed by its children.</summary>
    public struct SpanEntry
    {
        public ulong Instance;
        public Value Value;
        public uint Bits;
        public byte Depth;
        public ValueKind ValueType;
        public byte HasInstance;
        public Label Label;

        /// <summary>A span whose <paramref name="bits"/> include those of its children.</summary>
        public SpanEntry(int depth, Label label, int bits) : this()
        {
            Depth = (byte)Math.Min(depth, byte.MaxValue);
            Label = label;
            Bits = (uint)bits;
        }

        /// <summary>The same span, as one of many.</summary>
        public SpanEntry WithInstance(ulong instance)
        {
            var span = this;
            span.Instance = instance;
            span.HasInstance = 1;
            return span;
        }

        /// <summary>The same span, with an integer value.</summary>
        public SpanEntry WithValue(long value) => With(ValueKind.Int, new Value { IntValue = value });

        /// <summary>The same span, with an unsigned value.</summary>
        public SpanEntry WithValue(ulong value) => With(ValueKind.Uint, new Value { UintValue = value });

        /// <summary>The same span, with a flag.</summary>
        public SpanEntry WithValue(bool value) =>
            With(ValueKind.Bool, new Value { UintValue = value ? 1UL : 0UL });

        /// <summary>The same span, with a double value.</summary>
        public SpanEntry WithValue(double value) =>
            With(ValueKind.Double, new Value { DoubleValue = value });

        /// <summary>The same span, with a float value.</summary>
        public SpanEntry WithValue(float value) =>
            With(ValueKind.Float, new Value { DoubleValue = value });

        SpanEntry With(ValueKind kind, Value value)
        {
            var span = this;
            span.ValueType = kind;
            span.Value = value;
            return span;
        }
    }

    /// <summary>A step in the life of the input for one tick.</summary>
    public struct InputStep
    {
        internal uint Size;
        public InputFlag Flags;
        public uint Tick;
        public Stage Stage;
        public int Margin;
        public uint Stream;
        public ulong Packet;
    }

    /// <summary>One frame of a client.</summary>
    public struct Frame
    {
        internal uint Size;
        public FrameFlag Flags;
        public long Duration, BufferDepth;
        public double Interpolation;
    }

    /// <summary>How wrongly one field was predicted.</summary>
    public struct FieldError
    {
        public Label Label;
        public float Error;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct ConnectionInfo
    {
        public uint Size;
        public ConnectionFlag Flags;
        public Role Role;
        public Carrier Carrier;
        public uint SequenceBits;
        public IntPtr Name, Peer;
    }

    internal static class SizeOf<T> where T : struct
    {
        public static readonly uint Bytes = (uint)Marshal.SizeOf(typeof(T));
    }
}
