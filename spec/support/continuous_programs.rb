# frozen_string_literal: true

# For programs that rotate their files. They wait for files, never for a time.
module ContinuousPrograms
  HELPERS = <<~RUBY
    def files(directory = "profiles") = Dir["\#{directory}/*.msgpack"]
    def until_next_file = files.then { |old| yield while (files - old).empty? }
  RUBY

  def rotating(source, *, **) = answer_of("#{HELPERS}\n#{source}", *, **)

  def files(directory = "profiles") = Dir["#{directory}/*.msgpack"]

  def stacks_of(paths) = Programs::Stacks.of(Pf2c::Profile.load(*paths))
end
