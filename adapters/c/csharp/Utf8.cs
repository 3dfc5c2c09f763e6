using System;
using System.Runtime.InteropServices;
using System.Text;

namespace Tickscope
{
    // Passes text as UTF-8 on every platform, through buffers that each thread reuses.
    internal static class Utf8
    {
        [ThreadStatic] static byte[] first, second;

        public static byte[] First(string text) => Encode(text, ref first);

        public static byte[] Second(string text) => Encode(text, ref second);

        public static string Decode(IntPtr text)
        {
            int length = 0;
            while (Marshal.ReadByte(text, length) != 0) length++;
            var bytes = new byte[length];
            Marshal.Copy(text, bytes, 0, length);
            return Encoding.UTF8.GetString(bytes);
        }

        static byte[] Encode(string text, ref byte[] buffer)
        {
            if (text == null) return null;
            int most = Encoding.UTF8.GetMaxByteCount(text.Length) + 1;
            if (buffer == null || buffer.Length < most) buffer = new byte[Math.Max(2 * most, 512)];
            buffer[Encoding.UTF8.GetBytes(text, 0, text.Length, buffer, 0)] = 0;
            return buffer;
        }
    }
}
