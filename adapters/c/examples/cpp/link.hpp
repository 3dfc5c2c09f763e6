// A game's own bit stream and sockets, which know nothing of tickscope.

#ifndef LINK_HPP
#define LINK_HPP

#include <arpa/inet.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <system_error>

struct BitStream {
    std::array<std::uint8_t, 256> data{};
    std::size_t bits = 0;

    std::size_t position() const { return bits; }
    std::size_t bytes() const { return (bits + 7) / 8; }
    unsigned first_u16() const { return data[0] | static_cast<unsigned>(data[1]) << 8; }
    void write(unsigned value, unsigned width) {
        for (unsigned bit = 0; bit < width; bit++, bits++) {
            data.at(bits / 8) |= static_cast<std::uint8_t>((value >> bit & 1) << bits % 8);
        }
    }
};

// A UDP socket on loopback, which counts the bytes that it reads.
class Socket {
  public:
    Socket() : descriptor_(check(socket(AF_INET, SOCK_DGRAM, 0))) {
        address_.sin_family = AF_INET;
        address_.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        socklen_t length = sizeof address_;
        const timeval patience{10, 0};
        check(bind(descriptor_, reinterpret_cast<sockaddr *>(&address_), length));
        check(getsockname(descriptor_, reinterpret_cast<sockaddr *>(&address_), &length));
        check(setsockopt(descriptor_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience));
    }
    Socket(const Socket &) = delete;
    Socket &operator=(const Socket &) = delete;
    ~Socket() { close(descriptor_); }

    void send(const BitStream &packet, const Socket &to) const {
        const auto *address = reinterpret_cast<const sockaddr *>(&to.address_);
        check(sendto(descriptor_, packet.data.data(), packet.bytes(), 0, address, sizeof address_));
    }
    BitStream receive() {
        BitStream packet;
        const auto bytes = check(recv(descriptor_, packet.data.data(), packet.data.size(), 0));
        packet.bits = static_cast<std::size_t>(bytes) * 8;
        bytes_read += packet.bytes();
        return packet;
    }

    std::size_t bytes_read = 0;

  private:
    template <class Result> static Result check(Result result) {
        if (result < 0) throw std::system_error(errno, std::generic_category(), "loopback");
        return result;
    }
    int descriptor_;
    sockaddr_in address_{};
};

#endif
