using System;
using System.Runtime.InteropServices;
using System.Text;

namespace Tickscope
{
    /// <summary>A rectangle, in pixels from the top left. Its colour is not premultiplied.</summary>
    public struct GraphRect
    {
        public int X, Y, Width, Height;
        public byte Red, Green, Blue, Alpha;
    }

    /// <summary>A line of text, by its top left corner. Its characters are in the game's array.</summary>
    public struct GraphText
    {
        public int X, Y, Length;
        public byte Red, Green, Blue, Alpha;
    }

    /// <summary>The net graph: paint its rectangles in order, then its texts. It makes no garbage.</summary>
    public sealed class Graph : Handle
    {
        /// <summary>The most characters in a line.</summary>
        public const int LineLength = 64;
        internal const int RectBytes = 20, TextBytes = 12 + LineLength;

        readonly byte[] bytes = new byte[TextBytes];
        DrawList list;

        /// <summary>A graph of a scope that was built with <see cref="Builder.NetGraph"/>.</summary>
        public Graph(Scope scope) : base(Native.tickscope_graph_new(Of(scope))) { }

        /// <summary>How many rectangles the last Draw gave.</summary>
        public int RectCount => (int)list.RectCount;

        /// <summary>How many texts it gave.</summary>
        public int TextCount => (int)list.TextCount;

        /// <summary>The width of a character. Scale a monospaced font to fit it.</summary>
        public float FontAdvance => list.FontAdvance;

        /// <summary>The height of a line.</summary>
        public int FontLineHeight => list.FontLineHeight;

        /// <summary>Lays out the graph of a connection or, if that is null, of the first.</summary>
        public Status Draw(int width, int height, float density = 1, Connection connection = null)
        {
            var screen = new GraphScreen
            {
                Size = SizeOf<GraphScreen>.Bytes,
                Width = (uint)Math.Max(width, 0),
                Height = (uint)Math.Max(height, 0),
                Density = density,
            };
            list.Size = SizeOf<DrawList>.Bytes;
            return Native.tickscope_graph_draw(Raw, Of(connection), ref screen, ref list);
        }

        /// <summary>One of the rectangles.</summary>
        public GraphRect Rect(int index)
        {
            Fetch(list.Rects, index, RectCount, RectBytes);
            return new GraphRect
            {
                X = Int(0), Y = Int(4), Width = Int(8), Height = Int(12),
                Red = bytes[16], Green = bytes[17], Blue = bytes[18], Alpha = bytes[19],
            };
        }

        /// <summary>One of the texts. Its characters go to an array of <see cref="LineLength"/>.</summary>
        public GraphText Text(int index, char[] line)
        {
            Fetch(list.Texts, index, TextCount, TextBytes);
            int end = 12;
            while (bytes[end] != 0) end++;
            return new GraphText
            {
                X = Int(0), Y = Int(4), Length = Encoding.UTF8.GetChars(bytes, 12, end - 12, line, 0),
                Red = bytes[8], Green = bytes[9], Blue = bytes[10], Alpha = bytes[11],
            };
        }

        /// <inheritdoc/>
        public override void Dispose()
        {
            list = default(DrawList);
            Native.tickscope_graph_free(Take());
        }

        void Fetch(IntPtr first, int index, int count, int size)
        {
            if ((uint)index >= count) throw new ArgumentOutOfRangeException(nameof(index));
            Marshal.Copy(first + index * size, bytes, 0, size);
        }

        int Int(int offset) => BitConverter.ToInt32(bytes, offset);
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct GraphScreen
    {
        public uint Size, Width, Height;
        public float Density, FontAdvance;
        public int FontLineHeight;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct DrawList
    {
        public uint Size, RectCount, TextCount;
        public float FontAdvance;
        public int FontLineHeight;
        public IntPtr Rects, Texts;
    }
}
