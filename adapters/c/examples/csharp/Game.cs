// A server and a client on plain UDP, with a bad link between them, all on loopback.
//
//   mono Game.exe none|loss|duplication
//
// It leaves server.tickscope and client.tickscope, and prints what the sockets themselves counted.
// The game's clock is its tick, so that twenty seconds of play take a moment.

using System;
using System.Net;
using System.Net.Sockets;
using Tickscope;

sealed class Telemetry : IDisposable
{
    static readonly Label Tick = new Label(Kind.Overhead, "tick");
    static readonly Label Player = new Label(Kind.Entity, "Player");
    static readonly Label Health = new Label(Kind.Field, "health");

    readonly Scope scope;
    readonly Recorder recorder;
    readonly Connection peer;
    readonly Marks marks = new Marks();
    readonly SpanEntry[] spans = new SpanEntry[256];

    public Telemetry(Role role, string path)
    {
        scope = new Builder().Capture(path).Start();
        if (!scope.IsValid) Console.Error.WriteLine("not recording: " + Library.LastError);
        recorder = new Recorder(scope);
        peer = scope.Connect(0, role, "alice", sequenceBits: 16, carrier: Carrier.UdpIpv4);
    }

    public void SentSnapshot(long now, ushort tick, byte[] healths, int bytes)
    {
        marks.Start(peer);
        int count = 0;
        spans[count++] = new SpanEntry(0, Tick, 16).WithValue(tick);
        for (uint id = 0; id < healths.Length; id++)
        {
            spans[count++] = new SpanEntry(0, Player, 8).WithInstance(id);
            spans[count++] = new SpanEntry(1, Health, 8).WithValue(healths[id]);
        }
        marks.Spans(spans, count);
        recorder.Sent(now, peer, new Packet(bytes).WithSequence(tick).WithTick(tick), marks);
    }

    public void Sent(long now, ushort sequence, int bytes) =>
        recorder.Sent(now, peer, new Packet(bytes).WithSequence(sequence));

    public void Received(long now, ushort sequence, int bytes) =>
        recorder.Received(now, peer, new Packet(bytes).WithSequence(sequence));

    public void Dispose()
    {
        peer.Dispose();
        marks.Dispose();
        recorder.Dispose();
        if (scope.Finish() != Status.Ok) Console.Error.WriteLine(Library.LastError);
    }
}

// A UDP socket on loopback, which counts the bytes that it reads.
sealed class Port : IDisposable
{
    readonly UdpClient socket = new UdpClient(new IPEndPoint(IPAddress.Loopback, 0));

    public int BytesRead { get; private set; }

    public void Send(byte[] packet, Port to) =>
        socket.Send(packet, packet.Length, (IPEndPoint)to.socket.Client.LocalEndPoint);

    public byte[] Receive()
    {
        IPEndPoint from = null;
        socket.Client.ReceiveTimeout = 10000;
        byte[] packet = socket.Receive(ref from);
        BytesRead += packet.Length;
        return packet;
    }

    public void Dispose() => socket.Close();
}

static class Game
{
    const int Ticks = 1000, CalmTicks = 10, Players = 4, TickMicros = 20000;

    static int Main(string[] arguments)
    {
        int copiesIfStruck = Array.IndexOf(new[] { "loss", "none", "duplication" }, string.Join(" ", arguments));
        if (copiesIfStruck < 0)
        {
            Console.Error.WriteLine("give none, loss or duplication");
            return 2;
        }
        using (Telemetry server = new Telemetry(Role.Server, "server.tickscope"),
                         client = new Telemetry(Role.Client, "client.tickscope"))
        using (Port serverPort = new Port(), clientPort = new Port(), link = new Port())
        {
            var random = new Random(1);
            var healths = new byte[Players];
            int lost = 0;
            for (ushort tick = 0; tick < Ticks; tick++)
            {
                long now = (long)tick * TickMicros;
                healths[tick % Players] = (byte)(100 - tick % 100);
                var snapshot = new byte[2 + Players];
                BitConverter.GetBytes(tick).CopyTo(snapshot, 0);
                healths.CopyTo(snapshot, 2);
                serverPort.Send(snapshot, link);
                server.SentSnapshot(now, tick, healths, snapshot.Length);

                // A loss before the first arrival, or after the last, leaves no gap to see.
                bool struck = random.Next(10) == 0 && tick >= CalmTicks && tick < Ticks - CalmTicks;
                int copies = struck ? copiesIfStruck : 1;
                byte[] crossing = link.Receive();
                if (copies == 0) lost++;
                for (int copy = 0; copy < copies; copy++)
                {
                    link.Send(crossing, clientPort);
                    Receive(client, clientPort, now);
                }

                byte[] command = BitConverter.GetBytes(tick);
                clientPort.Send(command, serverPort);
                client.Sent(now, tick, command.Length);
                Receive(server, serverPort, now);
            }
            Console.WriteLine(
                "{{\"down_sent\": {0}, \"down_received\": {1}, \"up\": {2}, \"lost\": {3}, \"health_bits\": {4} }}",
                link.BytesRead, clientPort.BytesRead, serverPort.BytesRead, lost, Ticks * Players * 8);
        }
        return 0;
    }

    static void Receive(Telemetry telemetry, Port port, long now)
    {
        byte[] packet = port.Receive();
        telemetry.Received(now, BitConverter.ToUInt16(packet, 0), packet.Length);
    }
}
