# frozen_string_literal: true

desc "Take 10 million samples under every stress (about half an hour; RUBIES=path,path SAMPLES=N RUN_S=60)"
task :soak do
  cached = Dir[File.join(ENV.fetch("PF2C_CACHE") { File.join(Dir.home, ".cache/pf2c") }, "ruby-*/bin/ruby")]
  rubies = ENV["RUBIES"]&.split(",") || (cached.empty? ? [RbConfig.ruby] : cached)
  # Each builds its own engine, with its own tools first on the path.
  rubies.each { sh({ "PATH" => "#{File.dirname(_1)}:#{ENV.fetch("PATH")}" }, _1, "-S", "rake", "compile") }
  Rake::Task[:compile].invoke
  ruby "-Ilib", "spec/stress/soak.rb", *rubies
end
