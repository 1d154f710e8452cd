# frozen_string_literal: true

module Pf2c
  module CLI
    class Top < Command
      # Knows which chunks of a file its last seconds need. A chunk needs those of its process back to the latest reset,
      # so the earlier ones can be passed over, with all the stacks and labels in them.
      # See docs/reference/file-format.md.
      class ChunkIndex
        MARKER = "\x98\xa4pf2c".b.freeze
        HEADER_BYTES = 29
        # The marker, the flags, and the length of the body.
        HEADER = "a6 @8 C @25 N"
        RESET = 1
        LARGEST_BODY = 8 << 20
        # A process that has been silent for this many microseconds is taken to write no more.
        LONGEST_SILENCE = 3_600_000_000

        # The chunks of one process from one reset to the next, as offsets and sizes. `time` is where they end.
        Generation = Struct.new(:spans, :bytes, :time, :goes_on)

        # Where the index ends. It stops for good at anything but a plain chunk, such as gzip or damage.
        attr_reader :offset

        def initialize(path)
          @path = path
          @probe = Native::Model.new
          @generations = []
          @present = {}
          @offset = 0
          @is_stopped = false
        end

        # Yields the share that is done.
        def scan(file)
          size = file.size
          while (header = header_at(file, size))
            add(file.pread(header[1], offset), header[0])
            yield offset.fdiv(size) if block_given?
          end
        end

        # Leaves out what the last `length` microseconds do not need, if that is half of all or more, so that reading
        # the rest again is cheap in the long run. Gives the number of bytes left out.
        def trim(length)
          latest = @generations.map(&:time).max || 0
          needed, old = @generations.partition { latest - _1.time <= (_1.goes_on ? LONGEST_SILENCE : 0) + length }
          return 0 if old.sum(&:bytes) < needed.sum(&:bytes)

          @generations = needed
          @present.keep_if { |_key, generation| needed.any? { _1.equal?(generation) } }
          old.sum(&:bytes)
        end

        def spans = @generations.flat_map(&:spans)

        private

        # The flags and the size of the next chunk, if all of it is there.
        def header_at(file, size)
          return if @is_stopped || size - offset < HEADER_BYTES

          marker, flags, body = file.pread(HEADER_BYTES, offset).unpack(HEADER) #: [String, Integer, Integer]
          @is_stopped = marker != MARKER || body > LARGEST_BODY
          [flags, HEADER_BYTES + body] unless @is_stopped || size - offset < HEADER_BYTES + body
        end

        def add(chunk, flags)
          @probe.clear.skim.feed(@probe.open(@path), chunk)
          key, = @probe.origins.first
          return @is_stopped = true unless key

          generation = generation_of(key, flags.anybits?(RESET))
          _pid, _host, generation.time, generation.goes_on = @probe.processes.fetch(0)
          generation.spans << [offset, chunk.bytesize]
          generation.bytes += chunk.bytesize
          @offset += chunk.bytesize
          chunk.clear
        end

        def generation_of(key, is_reset)
          present = @present[key]
          return present if present && !is_reset

          present&.goes_on = false
          @present[key] = Generation.new([], 0, 0, true).tap { @generations << _1 }
        end
      end
    end
  end
end
