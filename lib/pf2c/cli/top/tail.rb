# frozen_string_literal: true

require_relative "../../input/loader"
require_relative "chunk_index"

module Pf2c
  module CLI
    class Top < Command
      # Reads files while they grow, into one model that holds their last seconds and little more.
      class Tail
        # How many microseconds of events may gather before what is needed, until they are dropped.
        SURPLUS = 20_000_000

        # How far a file has been read. `input` is nil until the model has begun on it.
        Place = Struct.new(:inode, :chunks, :offset, :input)

        attr_reader :model

        # `length` is the microseconds that are needed.
        def initialize(length)
          @length = length
          @model = Native::Model.new
          @places = {}
          @kept_from = 0
          @is_whole = true
        end

        # Whether the model has all that its files hold.
        def whole? = @is_whole

        def empty? = @places.each_value.all? { _1.offset.zero? }

        # Takes in what is new, and gives the number of bytes. A file that is no longer among `paths`, or has been
        # replaced, leaves the model. Yields the share of a file that is done.
        def catch_up(paths, &block)
          start_afresh if @places.select! { |path, place| paths.include?(path) && !replaced?(path, place) }
          paths.each { |path| with_place(path) { |file, place| place.chunks.scan(file, &block) } }
          start_afresh if @places.values.sum { _1.chunks.trim(@length) }.positive?
          counts = paths.map { |path| with_place(path) { |file, place| read(file, place, &block) } }
          counts.compact.sum
        end

        # Drops the older events now and then. Their stacks and labels go only when the index allows.
        def shorten
          start, latest = model.span
          return if latest - @length - [@kept_from, start].max < SURPLUS

          @is_whole = false
          model.forget(@kept_from = latest - @length)
        end

        private

        def start_afresh
          model.clear
          @places.each_value { _1.input = nil }
          @kept_from = 0
          @is_whole = @places.empty?
        end

        def replaced?(path, place)
          stat = File.stat(path)
          stat.ino != place.inode || stat.size < place.offset
        rescue Errno::ENOENT
          false
        end

        def with_place(path)
          File.open(path, "rb") do |file|
            yield file, @places[path] ||= Place.new(file.stat.ino, ChunkIndex.new(path), 0, nil)
          end
        rescue Errno::ENOENT, EOFError
          nil # it has just been deleted, or cut
        rescue SystemCallError => e
          raise Error, "cannot read #{Output.printable(path)}: #{Output.reason(e)}"
        end

        def read(file, place, &)
          before = place.offset
          input = place.input || begin_on(file, place, &)
          feed(file, input, place.offset, place.offset = file.size, &)
          place.offset - before
        end

        def begin_on(file, place, &block)
          input = place.input = model.open(file.path.to_s)
          place.chunks.spans.each { |offset, size| feed(file, input, offset, offset + size, &block) }
          place.offset = place.chunks.offset
          input
        end

        def feed(file, input, from, to)
          piece = "".b
          offset = from
          while offset < to
            model.feed(input, file.pread((to - offset).clamp(1, Loader::PIECE_BYTES), offset, piece))
            offset += piece.bytesize
            yield offset.fdiv(file.size) if block_given?
          end
          piece.clear
        end
      end
    end
  end
end
