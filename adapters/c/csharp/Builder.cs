using System;
using System.Collections.Generic;

namespace Tickscope
{
    /// <summary>The options of a scope. If one is refused, the scope does not start.</summary>
    public sealed class Builder : Handle
    {
        bool refused;
        IntPtr logger;

        /// <summary>Options that read tickscope.toml and the TICKSCOPE_* variables too.</summary>
        public Builder() : base(Native.tickscope_builder_new()) { }

        /// <summary>Gives any setting its first value.</summary>
        public Builder Set(string name, string value) =>
            Check(Native.tickscope_builder_set(Raw, Utf8.First(name), Utf8.Second(value)));

        /// <summary>Writes a capture to this file.</summary>
        public Builder Capture(string path) =>
            Check(Native.tickscope_builder_capture(Raw, Utf8.First(path)));

        /// <summary>Where dumps and flight recordings go.</summary>
        public Builder Folder(string path) =>
            Check(Native.tickscope_builder_folder(Raw, Utf8.First(path)));

        /// <summary>What the names of those files begin with.</summary>
        public Builder Name(string name) => Check(Native.tickscope_builder_name(Raw, Utf8.First(name)));

        /// <summary>Tags the recording, such as with its build or map.</summary>
        public Builder Tag(string name, string value) =>
            Check(Native.tickscope_builder_tag(Raw, Utf8.First(name), Utf8.Second(value)));

        /// <summary>Names a category, and gives its colour as 0xRRGGBB.</summary>
        public Builder NameCategory(Category category, string name, int color = -1) =>
            Check(Native.tickscope_builder_category(Raw, (uint)category, Utf8.First(name), color));

        /// <summary>The size of each recorder's buffer.</summary>
        public Builder BufferBytes(uint bytes) =>
            Check(Native.tickscope_builder_buffer_bytes(Raw, (UIntPtr)bytes));

        /// <summary>Whether tickscope.toml and the TICKSCOPE_* variables are read.</summary>
        public Builder Environment(bool read) =>
            Check(Native.tickscope_builder_environment(Raw, Bit(read)));

        /// <summary>Lets a viewer connect. Only a loopback address needs no token.</summary>
        public Builder Listen(string address, string token = null) =>
            Check(Native.tickscope_builder_listen(Raw, Utf8.First(address), Utf8.Second(token)));

        /// <summary>Keeps the history that a <see cref="Graph"/> needs.</summary>
        public Builder NetGraph() => Check(Native.tickscope_builder_net_graph(Raw));

        /// <summary>Starts no thread: the game calls <see cref="Scope.Drain"/>.</summary>
        public Builder Manual() => Check(Native.tickscope_builder_manual(Raw));

        /// <summary>Takes log lines, on the scope's thread. What it throws is dropped.</summary>
        public Builder Log(Action<Level, string> log)
        {
            Loggers.Remove(logger);
            logger = Loggers.Add(log);
            return Check(Native.tickscope_builder_log(Raw, Loggers.Callback, logger));
        }

        /// <summary>Starts the recording, and disposes of the builder. Check IsValid.</summary>
        public Scope Start()
        {
            var raw = refused ? IntPtr.Zero : Native.tickscope_builder_start(Take());
            var scope = new Scope(raw, logger);
            logger = IntPtr.Zero;
            Dispose();
            return scope;
        }

        /// <inheritdoc/>
        public override void Dispose()
        {
            Native.tickscope_builder_free(Take());
            Loggers.Remove(logger);
        }

        Builder Check(Status status)
        {
            refused |= status != Status.Ok;
            return this;
        }
    }

    // IL2CPP calls back only into static methods, so each logger is found by a number.
    internal static class Loggers
    {
        public static readonly Native.LogCallback Callback = OnLine;
        static readonly Dictionary<IntPtr, Action<Level, string>> All =
            new Dictionary<IntPtr, Action<Level, string>>();
        static int added;

        public static IntPtr Add(Action<Level, string> log)
        {
            lock (All)
            {
                var key = (IntPtr)(++added);
                All[key] = log;
                return key;
            }
        }

        public static void Remove(IntPtr key)
        {
            lock (All) All.Remove(key);
        }

#if ENABLE_IL2CPP
        [AOT.MonoPInvokeCallback(typeof(Native.LogCallback))]
#endif
        static void OnLine(IntPtr key, Level level, IntPtr line)
        {
            try
            {
                Action<Level, string> log;
                lock (All) All.TryGetValue(key, out log);
                log?.Invoke(level, Utf8.Decode(line));
            }
            catch (Exception)
            {
                // An exception that unwound into the library would end the process.
            }
        }
    }
}
