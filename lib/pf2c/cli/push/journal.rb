# frozen_string_literal: true

require_relative "retryable_error"

module Pf2c
  module CLI
    class Push < Command
      # What has been sent of each file. A line is added after every upload, and the last line for a name counts.
      class Journal
        # `head` tells a file from a later one of its name. All of its first `bytes` have been sent; and of each kind
        # of metric, the samples up to its place in `positions`.
        class Progress
          attr_reader :head, :positions
          attr_accessor :bytes

          def initialize(head, bytes = 0, positions = [])
            @head = head
            @bytes = bytes
            @positions = Array.new(Native::Upload::KINDS) { |kind| positions.fetch(kind, 0) }
          end
        end

        HEADING = "pf2c push 1"
        # The full stop shows that the line is whole.
        LINE = /^(\d+) ([\w.-]+) (\h+) (\d+) ([\d,]+)\.$/
        SPARE_LINES = 256

        # A number that goes up with each upload.
        attr_reader :serial

        def initialize(path)
          @path = path
          @files = {}
          @unsaved = []
          @serial = rand(1000)
          @lines = 0
        end

        # Takes the journal's lock, or takes it again if the directory has been replaced since.
        def hold
          lock = @lock
          return if lock && File.identical?(lock, "#{@path}.lock")

          close
          check
          lock = @lock = File.open("#{@path}.lock", File::RDWR | File::CREAT | File::NOFOLLOW)
          raise Error, "another pf2c push is using #{@path}" unless lock.flock(File::LOCK_EX | File::LOCK_NB)

          load if File.exist?(@path)
          rewrite
        rescue SystemCallError => e
          close
          fail_with(e)
        end

        def held? = !@lock.nil?

        def close
          @lock&.close
          @lock = nil
        end

        def [](name) = @files[name]

        def note(name, progress)
          @files[name] = progress
          @unsaved |= [name]
          @serial += 1
        end

        def keep_only(names) = @files.keep_if { |name, _progress| names.include?(name) }

        def save
          @lines > (2 * @files.size) + SPARE_LINES ? rewrite : append
          @unsaved.clear
        rescue Errno::ENOENT
          close # the directory has gone
        rescue SystemCallError => e
          fail_with(e)
        end

        private

        # It is replaced by renaming, which must never happen to a device, a link or a file of the user's.
        def check
          return if File.lstat(@path).file? && ["", HEADING].include?(File.binread(@path, HEADING.size + 1).to_s.chomp)

          raise Error, "#{@path} is not a state file of pf2c push"
        rescue Errno::ENOENT
          nil
        end

        def load
          File.binread(@path).scan(LINE) do |fields|
            serial, name, head, bytes, positions = Array(fields).map { |field| field.to_s.encode("UTF-8") }
            @serial = serial.to_i
            @files[name.to_s] = Progress.new(head.to_s, bytes.to_i, positions.to_s.split(",").map(&:to_i))
          end
        end

        # Each starts with its newline, so that a line that was cut short spoils no other.
        def lines_for(files)
          files.map { |name, done| "\n#{serial} #{name} #{done.head} #{done.bytes} #{done.positions.join(",")}." }.join
        end

        def append
          return rewrite unless File.exist?(@path)

          store(@path, File::APPEND, lines_for(@files.slice(*@unsaved)))
          @lines += @unsaved.size
        end

        def rewrite
          store("#{@path}.new", File::TRUNC, "#{HEADING}#{lines_for(@files)}")
          File.rename("#{@path}.new", @path)
          @lines = @files.size
        end

        def store(path, mode, text)
          File.open(path, File::WRONLY | File::CREAT | File::NOFOLLOW | mode) do |file|
            file.write(text)
            file.fdatasync
          end
        end

        def fail_with(error)
          message = Output.new(@path).failure(error)
          raise RetryableError, message if error.is_a?(Errno::ENOSPC) || error.is_a?(Errno::EDQUOT)

          raise Error, "#{message}; --state names another place"
        end
      end
    end
  end
end
