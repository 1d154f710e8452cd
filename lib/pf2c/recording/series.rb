# frozen_string_literal: true

module Pf2c
  # Where a rotating recording ends up: its files in a directory. It takes the place of a Destination.
  class Series
    # As ext/pf2c/engine/recording/series.c names them.
    FILE_NAME = /\Apf2c-(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)Z-(\d+)s-(\h{8})(?:\.(\d+))?\.msgpack\z/
    SHARED_PATH = %r{\A(.*)/\*-(\h{8})\z}m
    MEGABYTE = 1_000_000

    # One file. Its period is in seconds since the epoch.
    class Entry
      attr_reader :name, :id, :from, :to, :part

      def initialize(match)
        @name = match.string
        @id = match[8].to_s
        @part = match[9].to_i
        @from = Time.new("#{match[1]}-#{match[2]}-#{match[3]} #{match[4]}:#{match[5]}:#{match[6]} UTC").to_i
        @to = @from + match[7].to_i
      end
    end

    class << self
      # The files of every recording there, oldest first.
      def entries(directory)
        Dir.children(directory).filter_map { |name| entry(name) }.sort_by { |file| [file.from, file.id, file.part] }
      end

      # Makes the directory, and checks it before the work starts.
      def create(options, default_out: nil)
        out = directory_name(options.out || default_out)
        unless [nil, :msgpack].include?(options.format)
          raise ArgumentError, "rotate_s writes msgpack, not #{options.format}; pf2c report converts it"
        end

        new(File.absolute_path(out), Random.urandom(4).unpack1("H*").to_s, options).tap(&:check)
      end

      # The one that another program has named by #shared_spool_path, if that is one.
      def join(shared_path, options)
        directory, id = SHARED_PATH.match(shared_path.b)&.captures
        new(directory, id, options) if directory && id
      end

      private

      def directory_name(out)
        name = String.try_convert(out) or raise ArgumentError, "rotate_s needs out, the path of a directory"
        return name if Native::Paths.kind(name) == :directory || !Formats.for_name(name)

        raise ArgumentError, "with rotate_s, out is a directory, not a file such as #{Output.printable(name)}"
      end

      def entry(name)
        match = FILE_NAME.match(name) if name.ascii_only?
        Entry.new(match) if match
      rescue ArgumentError
        nil # there is no such date
      end
    end

    attr_reader :path

    def initialize(path, id, options)
      @path = path
      @id = id
      @period_s = options.rotate_s || 1
      @most_bytes = (options.max_disk_mb * MEGABYTE).round
      @made = []
    end

    def spool? = true

    def converted? = false

    def may_stall? = false

    def spool_path = File.join(path, "*-#{@id}")
    alias shared_spool_path spool_path

    # The engine has written it all.
    def write(_profile) = nil

    def take_back = nil

    def open_spool(_path, _role) = Native::Spool.rotating(path, @id.hex, @period_s, @most_bytes)

    def rotation = [path, @id.hex, @period_s, @most_bytes]

    def files
      Series.entries(path).select { |file| file.id == @id }
    rescue SystemCallError
      []
    end

    # The chunks of this period and the one before, and back to `since`, in microseconds since the epoch.
    def read_back(since)
      now = Process.clock_gettime(Process::CLOCK_REALTIME, :second)
      from = [now - @period_s, since ? since / 1_000_000 : now].min || now
      files.each_with_object(Native::Bytes.new) do |file, bytes|
        IO.copy_stream(File.join(path, file.name), bytes) if file.to > from
      rescue SystemCallError
        next # it has just been deleted
      end
    end

    def check
      make_directory(path)
      Native::Paths.try_creating(File.join(path, ".pf2c-#{@id}"))
    rescue SystemCallError => e
      raise Error, Output.new(path).failure(e)
    end

    # Removes the directories that #check has made, unless they hold something.
    def abandon
      @made.reverse_each { |name| Dir.rmdir(name) }
    rescue SystemCallError
      nil
    end

    private

    def make_directory(name)
      return if Native::Paths.kind(name)

      make_directory(File.dirname(name))
      Native::Paths.make_directory(name)
      @made << name
    end
  end
  private_constant :Series
end
