# frozen_string_literal: true

require "pf2c/attach/connection"

# Takes dumps and recordings of a process of the soak, for as long as that keeps a file with its pid.
class SoakClient
  Connection = Pf2c.const_get(:Attach)::Connection
  Options = Pf2c.const_get(:Options)

  # The samples and names are those of recordings that it began itself.
  attr_reader :samples, :names, :faults

  def initialize(pid_file)
    @pid_file = pid_file
    @random = Random.new(1)
    @samples = @dumps = @recordings = 0
    @names = []
    @faults = []
  end

  # The block runs the process.
  def beside
    thread = Thread.new { (File.exist?(@pid_file) ? visit : sleep(0.05)) until @is_over || faults.any? }
    yield
  ensure
    @is_over = true
    thread.join
  end

  def to_s = "#{@dumps} dumps and #{@recordings} recordings from outside"

  private

  def visit
    Connection.open(Integer(File.read(@pid_file))) do |connection|
      dump(connection)
      record(connection)
    end
  rescue Pf2c::Error, Errno::ENOENT => e
    faults << "a client failed: #{e.message}" if File.exist?(@pid_file)
  end

  def dump(connection)
    profile_of(connection.threads)
    @dumps += 1
  end

  # One in four is abandoned.
  def record(connection)
    is_shared = connection.start(Options.resolve(options))[:shared]
    sleep @random.rand(0.3)
    dump(connection)
    @recordings += 1
    return if chance?(0.25)

    profile = profile_of(connection.read(afresh: chance?(0.5)) + connection.finish)
    return if is_shared

    @samples += profile.stats[:samples]
    @names |= profile.top(limit: nil).map(&:name)
  end

  def options
    { time_mode: %i[cpu wall].sample(random: @random), interval_ms: [0.1, 1, 4].sample(random: @random),
      engine: chance?(0.25) ? :portable : :auto, **%i[retained malloc io].to_h { [_1, chance?(0.3)] } }
  end

  def chance?(share) = @random.rand < share

  def profile_of(bytes) = Pf2c::Profile.send(:from_bytes, bytes)
end
