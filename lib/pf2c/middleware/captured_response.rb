# frozen_string_literal: true

module Pf2c
  class Middleware
    # Reads a response to its end, as a server would. It is also the stream that a streaming body writes to.
    class CapturedResponse
      MAX_BYTES = 32 * 1024 * 1024
      MAX_SECONDS = 30
      HIJACK = "rack.hijack"

      # Ends a body that goes on for ever, as a client that hangs up does.
      class CutOff < IOError; end

      def initialize(response)
        @status, headers, body = response
        @headers = headers.to_enum.to_h { |name, value| [name.downcase, value] }
        @content = "".b
        @deadline = seconds_now + MAX_SECONDS
        consume(body)
      end

      def to_rack = [@status, @headers, @content.empty? ? [] : [@content]]

      def cookies = @headers.slice("set-cookie")

      def write(*pieces)
        raise CutOff, "the profiled response is too long" if @content.bytesize > MAX_BYTES || seconds_now > @deadline

        pieces.sum { |piece| piece.to_s.b.tap { @content << _1 }.bytesize }
      end

      def <<(piece) = tap { write(piece) }
      def read(length = nil, _buffer = nil) = ("".b unless length&.positive?)
      def read_nonblock(*, exception: true) = (raise EOFError if exception)
      def write_nonblock(piece, **) = write(piece)
      def flush = self
      def close_read = nil
      def closed? = @is_closed || false

      def close
        @is_closed = true
        nil
      end
      alias close_write close

      private

      def consume(body)
        streamer = @headers.delete(HIJACK) || (body unless body.respond_to?(:each))
        streamer ? streamer.call(self) : body.each { write(_1) }
      rescue CutOff
        @headers.delete("content-length")
      ensure
        body.close if body.respond_to?(:close)
      end

      def seconds_now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    end
    private_constant :CapturedResponse
  end
end
