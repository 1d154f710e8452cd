# frozen_string_literal: true

require_relative "../boot/engine"
require_relative "errors"
require_relative "../output/output"

module Pf2c
  module Attach
    # Requests and replies on a socket, as ext/pf2c/engine/attach/protocol.h lays them out.
    class Channel
      MAGIC = "pf2c"
      PROTOCOL = Native::Listener::PROTOCOL
      HEADER = "a4CaN"
      HEADER_SIZE = 10
      REQUESTS = { threads: "T", start: "S", read: "R", read_afresh: "A", finish: "F" }.freeze
      REPLIES = { "w" => :welcome, "s" => :started, "c" => :chunks, "l" => :last_chunks, "f" => :failure }.freeze

      # The deadline has passed.
      class Silence < StandardError; end

      def initialize(socket, pid)
        @socket = socket
        @pid = pid
      end

      # Gives the reply's kind, which is one of those `expected`, and its body. Raises EOFError if there is none.
      def ask(request, body, expected, seconds)
        @deadline = now + seconds
        write([MAGIC, PROTOCOL, REQUESTS.fetch(request), body.bytesize].pack(HEADER) + body) if request
        kind, reply = receive
        raise Error, "process #{@pid}: #{Output.printable(reply.force_encoding(Encoding::UTF_8))}" if kind == :failure

        expected.include?(kind) ? [kind, reply] : raise(Error, garbled)
      end

      def close = @socket.close

      def closed? = @socket.closed?

      private

      def receive
        magic, version, kind, size = read(HEADER_SIZE).unpack(HEADER) #: [String, Integer, String, Integer]
        raise Error, other_version if magic == MAGIC && version != PROTOCOL
        raise Error, garbled unless magic == MAGIC && size <= Native::Listener::LARGEST_REPLY

        [REPLIES.fetch(kind) { raise Error, garbled }, read(size)]
      end

      def other_version = "process #{@pid} has another version of pf2c than #{VERSION}; run the pf2c of its own bundle"

      def garbled = "process #{@pid} gave an answer that pf2c cannot read"

      def write(bytes)
        until bytes.empty?
          written = @socket.write_nonblock(bytes, exception: false)
          written.is_a?(Integer) ? bytes = bytes.byteslice(written..).to_s : wait(IO::WRITABLE)
        end
      rescue SystemCallError
        nil # what it said before it hung up can still be read
      end

      def read(size)
        bytes = "".b
        while bytes.bytesize < size
          part = @socket.read_nonblock([size - bytes.bytesize, 1 << 20].min, exception: false) or raise EOFError
          part.is_a?(String) ? bytes << part : wait(IO::READABLE)
        end
        bytes
      rescue SystemCallError
        raise EOFError
      end

      def wait(event) = @socket.wait(event, [@deadline - now, 0.0].max) || raise(Silence)

      def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    end
  end
end
