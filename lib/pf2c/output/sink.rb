# frozen_string_literal: true

module Pf2c
  class Output
    # The errors that writing has raised. The class does not tell them from an interrupt: Thread#raise can send any.
    class Faults
      CLASSES = [SystemCallError, IOError, EncodingError, ArgumentError].freeze
      PUT_OFF = CLASSES.to_h { [_1, :never] }.freeze

      def initialize
        @errors = []
      end

      def include?(error) = @errors.any? { _1.equal?(error) }

      # For a step that does not wait for a reader. An interrupt that looks like a fault is put off until its end.
      def watch = Thread.handle_interrupt(PUT_OFF) { note { yield } } # rubocop:disable Style/ExplicitBlockArgument

      # For a step that may wait, where such an interrupt has to be taken for a fault.
      def note
        yield
      rescue *CLASSES => e
        @errors << e
        raise
      end
    end

    # What a format writes its bytes to. It hands them to an IO, or to any object with #write.
    class Sink
      def initialize(io, faults)
        @io = io
        @faults = faults
        @is_plain = io.is_a?(IO) && IO.equal?(io.method(:write).owner)
        @may_stall = @is_plain && !faults.watch { io.stat.file? }
        @encoding = (io.external_encoding if io.respond_to?(:external_encoding)) || Encoding::BINARY
      end

      def write(bytes) = write_and_free(bytes.dup)

      # Frees the string at once. That takes IO#syswrite, because IO#write leaves a shared copy until the next GC.
      def write_and_free(bytes)
        # In the object's own encoding, so that it does not try to convert them.
        return @faults.note { @io.write(bytes.force_encoding(@encoding)) } unless @is_plain

        flush
        rest = bytes
        until rest.empty?
          wait_for_room if @may_stall
          written = @faults.watch { @io.syswrite(rest) }
          rest = rest.byteslice(written..) || ""
        end
        bytes.clear
      end

      def flush
        @faults.note { @io.flush } if @io.respond_to?(:flush)
      end

      private

      # Once there is room a write takes some bytes, and so an interrupt makes it return instead of starting again.
      def wait_for_room
        return if @faults.watch { @io.wait_writable(0) }

        @io.wait_writable(@io.timeout) or @faults.note { raise IO::TimeoutError, "timed out" }
      rescue IOError => e
        @io.closed? ? @faults.note { raise e } : raise
      end
    end
  end
end
