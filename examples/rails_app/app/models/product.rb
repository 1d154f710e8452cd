# frozen_string_literal: true

class Product < ActiveRecord::Base
  # The slow query: no index helps a pattern that starts with a wildcard.
  def self.count_matching(word) = where("name LIKE ?", "%#{sanitize_sql_like(word)}%").count
end
