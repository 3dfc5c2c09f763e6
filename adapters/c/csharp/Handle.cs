using System;
using System.Threading;

namespace Tickscope
{
    /// <summary>What concerns the whole library.</summary>
    public static class Library
    {
        /// <summary>Its version, such as 0.1.0.</summary>
        public static string Version => Utf8.Decode(Native.tickscope_version());

        /// <summary>Whether this build has the fields tier: spans, values, dumps and notes.</summary>
        public static bool HasFields => Native.tickscope_has_fields() != 0;

        /// <summary>Why this thread's latest failed call failed.</summary>
        public static string LastError => Utf8.Decode(Native.tickscope_last_error());
    }

    /// <summary>
    /// Something of the library's, which must be disposed of. After that, or if it could not be
    /// made, every call on it gives <see cref="Status.Null"/>.
    /// </summary>
    public abstract class Handle : IDisposable
    {
        internal IntPtr Raw;

        internal Handle(IntPtr raw) { Raw = raw; }

        /// <summary>Whether it was made, and is not yet disposed of.</summary>
        public bool IsValid => Raw != IntPtr.Zero;

        /// <summary>Frees it. No other thread may be using it.</summary>
        public abstract void Dispose();

        internal static IntPtr Of(Handle handle) => handle == null ? IntPtr.Zero : handle.Raw;

        internal IntPtr Take() => Interlocked.Exchange(ref Raw, IntPtr.Zero);

        internal static byte Bit(bool flag) => flag ? (byte)1 : (byte)0;
    }
}
