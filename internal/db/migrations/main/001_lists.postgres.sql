-- +goose Up
-- SQLite's way to pass a list, so that queries which take one are written once.
CREATE FUNCTION json_each(list TEXT) RETURNS TABLE (value TEXT)
    LANGUAGE sql IMMUTABLE
    AS 'SELECT jsonb_array_elements_text(list::jsonb)';
